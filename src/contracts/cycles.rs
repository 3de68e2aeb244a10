//! Constructors whose argument only their own result can lend, such as a table of options that the caller declares.

use super::model::{Contract, Party, Product, Role};

/// Makes such an argument lazy, as otherwise neither object could ever be had.
pub fn break_open(contracts: &mut [Contract]) {
    let takes = |contract: &Contract, kinds: [&str; 2]| {
        contract.objects().any(|object| kinds.contains(&object.kind.as_str()))
    };
    let mut stuck = Vec::new();
    for (position, contract) in contracts.iter().enumerate() {
        let Product::Owned { kind: made, .. } = &contract.result else { continue };
        for (index, argument) in contract.arguments.iter().enumerate() {
            let Some(object) = argument.role.object() else { continue };
            let kinds = [made.as_str(), &object.kind];
            let mut makers = contracts.iter().filter(|it| kinds.iter().any(|kind| it.makes(kind)));
            if object.kind != *made
                && !argument.is_nullable
                && makers.all(|maker| takes(maker, kinds))
            {
                stuck.push((position, index));
            }
        }
    }
    for (position, index) in stuck {
        let contract = &mut contracts[position];
        contract.arguments[index].recast(Role::Lazy, "only what this function makes could lend it");
        contract.unlink(Party::Argument(index));
    }
}
