calltap_folder(recording USES session triggers trace)
