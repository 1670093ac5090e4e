"""The torch modules of ERDF-Net and CNV-Net."""
