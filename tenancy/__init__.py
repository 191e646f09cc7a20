import django_stubs_ext

# Lets annotations subscript Django's generic classes at run time.
django_stubs_ext.monkeypatch()
