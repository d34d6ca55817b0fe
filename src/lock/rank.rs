//! The order in which locks are taken, outermost first.
//!
//! A thread may take a lock only if all that it holds are further up this list. Dropping an object
//! counts too: the last reference to a graph's memory locks streams, and that to a stream a queue.

/// Gives a lock its [`Rank`] through its type.
pub trait Ranking {
    #[cfg_attr(not(debug_assertions), allow(dead_code))]
    const RANK: Rank;
}

macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
        pub enum Rank {
            $($name,)+
        }

        $(
            $(#[$doc])*
            pub enum $name {}

            impl Ranking for $name {
                const RANK: Rank = Rank::$name;
            }
        )+
    };
}

ranks! {
    /// A program or a linker of run-time compilation.
    Compilation,
    /// The headers that were prepared for the compiler.
    Headers,
    /// What looks through code: a library, modules' texture references, the choice of a twin.
    Library,
    /// A fat binary or a module, while its code is loaded.
    Code,
    /// What is set up once for kernels: managed variables, device services, a meeting of grids.
    SetUp,
    /// All captures.
    Captures,
    ExecutableGraph,
    /// The program's references to a user object.
    UserObject,
    /// A graph, and then its child graphs.
    Graph,
    /// Which executable graph has a graph's allocation.
    AllocationUser,
    /// The last free of a graph's allocation, and a device's ledger of them.
    Ledger,
    /// What makes changes of the pointer map one step: registering, importing, mapping, peers.
    Addresses,
    NullStream,
    /// One stream at a time.
    Stream,
    /// The records of an interprocess event.
    SharedEvent,
    /// A device's list of pools.
    PoolList,
    Pool,
    /// The work that a free is behind, and the users of a pool's or the program's physical memory.
    Users,
    /// Choosing or opening a hardware queue, and the turn on the cooperative one.
    QueueChoice,
    /// One hardware queue at a time.
    Queue,
    /// A list that is kept in step with a handle table, the pointer map or another leaf.
    Index,
    /// One shard of the pointer map at a time.
    MapShard,
    /// Any lock whose type names no rank. Nothing is taken while it is held.
    Leaf,
}

impl Rank {
    /// Whether a thread may hold several, which it then takes from parent to child.
    pub(super) fn nests(self) -> bool {
        self == Self::Graph
    }
}
