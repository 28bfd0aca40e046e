"""Reading and rewriting ATen graphs, as Inductor has them: functional, and with its decompositions."""
