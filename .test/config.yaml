# A few seconds of work:  snakemake --configfile .test/config.yaml --cores 2
studies: [.test/tiny.yaml]
