calltap_folder(stacks USES base)
