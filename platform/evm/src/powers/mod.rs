use inquest_engine::Tool;

pub(crate) fn tools() -> Vec<Tool> {
    Vec::new()
}
