//! Who may write each part of an allocation. An attachment's blank tiles are tracked only while it has its part to itself.

use std::ops::Range;
use std::sync::{Arc, Weak};

use nagapipe::internal::device::Texture;

/// A buffer's, an image's or a mapping's right to write some addresses, for as long as this lives.
pub struct Lease {
    _span: Arc<Range<usize>>,
}

#[derive(Default)]
pub struct Tenants {
    leases: Vec<Weak<Range<usize>>>,
    tracked: Vec<Weak<Texture>>,
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Tenants {
    pub fn lease(&mut self, span: Range<usize>) -> Lease {
        self.tracked.retain(|texture| match texture.upgrade() {
            Some(texture) if overlap(&texture.span(), &span) => {
                texture.stop_tracking_blank_tiles();
                false
            }
            alive => alive.is_some(),
        });
        if self.leases.len() == self.leases.capacity() {
            self.leases.retain(|lease| lease.strong_count() > 0);
            self.leases.reserve(self.leases.len());
        }
        let span = Arc::new(span);
        self.leases.push(Arc::downgrade(&span));
        Lease { _span: span }
    }

    /// For a new attachment that no shader stores to.
    pub fn lease_to_attachment(&mut self, texture: &Arc<Texture>) -> Lease {
        let span = texture.span();
        let is_shared = || self.leases.iter().filter_map(Weak::upgrade).any(|other| overlap(&other, &span));
        let is_tracked = texture.shape().is_worth_tracking() && !is_shared();
        let lease = self.lease(span);
        if is_tracked {
            texture.track_blank_tiles();
            self.tracked.push(Arc::downgrade(texture));
        }
        lease
    }
}
