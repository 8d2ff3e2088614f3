calltap_folder(recording USES inspection session triggers trace)
