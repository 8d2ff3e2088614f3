calltap_folder(diff USES views)
