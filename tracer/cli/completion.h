/* The scripts with which shells complete commands, options and their values. */
#pragma once

#include <stdio.h>

void completion_write_bash(FILE *file);
void completion_write_zsh(FILE *file);
