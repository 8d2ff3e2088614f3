calltap_folder(inspection USES probes values)
