"""The recipe of the feature network with which models are taught."""
