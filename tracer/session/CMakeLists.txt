calltap_folder(session USES probes values)
