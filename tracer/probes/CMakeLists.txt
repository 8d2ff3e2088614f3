calltap_folder(probes USES process planning events stacks)
