//! The functions that proxies, beacons and diamonds answer.

alloy::sol! {
    struct Facet { address facet; bytes4[] selectors; }
    struct FacetCut { address facet; uint8 action; bytes4[] selectors; }
    struct ExtensionMetadata { string name; string uri; address implementation; }
    struct ExtensionFunction { bytes4 selector; string signature; }
    struct Extension { ExtensionMetadata metadata; ExtensionFunction[] functions; }

    function implementation() returns (address);
    function getAddress(string name) returns (address);
    function masterCopy() returns (address);

    function facets() returns (Facet[]);
    function facetAddresses() returns (address[]);
    function getAllExtensions() returns (Extension[]);
    event DiamondCut(FacetCut[] cuts, address initialiser, bytes data);
}
