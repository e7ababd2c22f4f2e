"""One file in, plain values out: images, DICOM, masks, boxes and tables."""
