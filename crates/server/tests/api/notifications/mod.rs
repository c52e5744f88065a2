//! Events, webhooks and evidence.
