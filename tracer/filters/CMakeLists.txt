calltap_folder(filters USES base stacks)
