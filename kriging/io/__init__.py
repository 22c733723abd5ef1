"""Files in and files out.

`reading` reads tables through `readers/`, and `rasters/` reads covariates. `formats` lists the
output formats, each of which has a module in `writers/`. `inputs` and `atomic_writes/` see to it
that no write destroys a file.
"""
