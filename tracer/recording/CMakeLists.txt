calltap_folder(recording USES session filters trace views)
