calltap_folder(base USES unistring)
