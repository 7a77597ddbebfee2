"""The random machines and sizes that tilings and tree kernels are trained on."""
