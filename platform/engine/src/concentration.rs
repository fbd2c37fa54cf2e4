use inquest_declaration::Severity;

/// Each severity, with the share of the unburnt supply that the largest holder, or the top ten, must reach.
const BARS_BPS: [(Severity, u64, u64); 3] =
    [(Severity::High, 5000, u64::MAX), (Severity::Medium, 2000, 5000), (Severity::Low, 500, 3000)];

/// How much it matters that the largest holder, and the top ten, have these shares of a token's unburnt supply.
pub fn concentration_severity(largest_bps: u64, top_ten_bps: u64) -> Severity {
    let reached = BARS_BPS.iter().find(|(_, one, ten)| largest_bps >= *one || top_ten_bps >= *ten);
    reached.map_or(Severity::Info, |(severity, ..)| *severity)
}
