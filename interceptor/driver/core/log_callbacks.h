#pragma once

// Passes a message to whatever the program gave cuLogsRegisterCallback.
void log_to_callbacks(char *message);
