"""What a port carries. It runs on Python 3.8 and later, and imports nothing else of npuport.

npuport.port.bundle joins a module and those that it imports relatively into one file. So such an
import is `from .module import name`, at the top, and no two modules of a file share a name.
"""
