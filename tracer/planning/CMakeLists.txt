calltap_folder(planning USES base symbols disasm stacks values)
