//! The one entry point: discovery, settings, caches and proved fixes.
