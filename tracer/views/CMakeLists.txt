calltap_folder(views USES base filters trace values Threads::Threads)
