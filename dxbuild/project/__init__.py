"""From a manifest to typed targets. Knows nothing of DXC's library, steps or outputs on disk."""
