"""The fridge application's Trainer."""

from farmfork_models.apps.fridges.training.starter import starter

__all__ = ["starter"]
