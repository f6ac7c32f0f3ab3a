"""The classes that users hold."""

# Pickles of release 0.1.0 look for these names in this module.
from .base import Discriminant as Discriminant
from .gaussian import Gaussian as Gaussian
from .models import load as load
from .projecting import Projecting as Projecting
