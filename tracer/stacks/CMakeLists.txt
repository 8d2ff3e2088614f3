calltap_folder(stacks USES base $<TARGET_NAME_IF_EXISTS:events> $<TARGET_NAME_IF_EXISTS:values>)
