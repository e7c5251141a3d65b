"""A bounded amount of plot data, kept with an answer so that its report needs nothing else.

Stored results outlive releases, so this format only ever gains keys.
"""
