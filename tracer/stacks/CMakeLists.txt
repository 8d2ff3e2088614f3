calltap_folder(stacks USES base events values)
