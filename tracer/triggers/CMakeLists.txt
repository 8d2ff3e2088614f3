calltap_folder(triggers USES filters values)
