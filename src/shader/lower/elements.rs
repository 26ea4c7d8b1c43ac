//! Indices into arrays of resources, which may differ from lane to lane whatever the shader promises.

use super::Lowering;
use crate::ir::Bundle;
use crate::shader::Binding;

impl<'f> Lowering<'_, 'f> {
    /// Runs `body` for each element of a resource that some lane wants, so that the stage sees one at a time.
    /// Lanes whose element is past the declared end get `otherwise`.
    pub fn for_each_element<B: Bundle<'f>>(
        &mut self,
        binding: Binding<'f>,
        otherwise: B,
        body: impl FnOnce(&mut Self, Binding<'f>) -> B,
    ) -> B {
        let f = self.f;
        let count = self.program.interface.resources[binding.resource].count;
        match binding.element.as_constant() {
            Some(element) if element < count => return body(self, binding),
            Some(_) => return otherwise,
            None => {}
        }
        let result = f.var(otherwise);
        binding.element.for_each_value(|element| {
            f.when(element.lt(count), || result.set(body(self, Binding { element, ..binding })));
        });
        result.get()
    }
}
