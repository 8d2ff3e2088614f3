calltap_subfolders()
