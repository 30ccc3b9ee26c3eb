"""Features chosen by ANOVA F inside each resample."""
