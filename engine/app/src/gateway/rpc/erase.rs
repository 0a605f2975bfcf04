//! The method `content.erase`.

use clawtrail_core::Operation;
use clawtrail_schemas::rpc::ErasureView;

use super::{Caller, Failure};
use crate::erasure::Scope;
use crate::operations::{EraseQuery, OperationError};

/// Work that was under way may have passed words on since they were looked for.
const ROUNDS_MAX: usize = 3;

pub(super) async fn erase(caller: &Caller, query: EraseQuery) -> Result<ErasureView, Failure> {
    let scope = query.scope(&caller.shared.log).await?;
    let is_final = query.dry_run || matches!(scope, Scope::IdleSince(_));
    let mut view = ErasureView::default();
    for _ in 0..if is_final { 1 } else { ROUNDS_MAX } {
        let plan = scope.plan(&caller.shared.log).await.map_err(OperationError::from)?;
        plan.add_to(&mut view);
        if plan.is_empty() || query.dry_run {
            break;
        }
        for erasure in plan.into_erasures() {
            view.seq = Some(caller.operate(Operation::Erase(erasure)).await?.seq);
        }
    }
    Ok(view)
}
