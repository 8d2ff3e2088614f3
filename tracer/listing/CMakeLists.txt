calltap_folder(listing USES planning probes)
