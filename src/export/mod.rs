//! Exports to OSS-Fuzz and ClusterFuzzLite.
