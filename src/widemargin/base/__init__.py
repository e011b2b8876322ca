"""What every layer needs: errors, progress, threads, memory, files and compiling."""
