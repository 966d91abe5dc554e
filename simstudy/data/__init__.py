"""What methods see. A method annotates `data` with one of these types to refuse the others."""
