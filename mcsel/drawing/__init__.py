"""The axes and colours that all figures share."""
