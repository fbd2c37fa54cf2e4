//! Which addresses and names belong to the public internet, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),        // this network
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's host agent, which only its own machines reach
    v4([169, 254, 0, 0], 16),   // link-local, with the clouds' metadata services
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarking
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 3),      // multicast, reserved and broadcast
];

/// All else is loopback, mapped IPv4, link-local, unique-local, multicast or unassigned.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4
    v6(0x3fff, 0, 20),     // documentation
];
/// On a network with only IPv6, every IPv4 host resolves into this range.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

const LOCAL_SUFFIXES: [&str; 5] = ["localhost", "local", "localdomain", "internal", "arpa"];

const fn v4(octets: [u8; 4], length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), length)
}

const fn v6(first: u16, second: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), length)
}

pub(crate) fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public_address(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            // An ISATAP tunnel carries an IPv4 address under any prefix.
            let is_tunnel = matches!(address.segments(), [.., 0 | 0x200, 0x5efe, _, _]);
            GLOBAL_UNICAST.contains(&address) && !is_tunnel && !SPECIAL_V6.iter().any(|range| range.contains(&address))
        }
    }
}

/// For a name in lower case, with no trailing dot. The system would complete a single label with a local domain.
pub(crate) fn is_public_name(name: &str) -> bool {
    !name.split('.').any(str::is_empty)
        && name.rsplit_once('.').is_some_and(|(_, last)| !LOCAL_SUFFIXES.contains(&last))
}
