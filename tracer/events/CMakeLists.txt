calltap_folder(events USES base symbols stubs)
