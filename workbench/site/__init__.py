"""Looking after the site: assets, files, signals and jobs."""
