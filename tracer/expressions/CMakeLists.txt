calltap_folder(expressions USES base symbols)
