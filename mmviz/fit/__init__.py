"""The fitting functions and their results: input handling, scaling, starts and finishers."""
