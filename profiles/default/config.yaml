# Every step can be repeated safely, so one that was killed is simply run again.
rerun-incomplete: true
quiet: [host, reason]
