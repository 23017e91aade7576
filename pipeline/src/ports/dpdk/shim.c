/* Reaches DPDK's inline functions, and keeps its large structures out of Rust. See sys.rs. */

#include <rte_config.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* packet/buffer.rs reads an mbuf as its `Descriptor`. */
#define AT(field, offset) _Static_assert(offsetof(struct rte_mbuf, field) == offset, #field)
AT(buf_addr, 0);
AT(data_off, 16);
AT(port, 22);
AT(pkt_len, 36);
AT(data_len, 40);
AT(hash, 44);
AT(vlan_tci_outer, 52);
AT(pool, 56);

enum { DESCRIPTORS = 512, BUFFERS_PER_QUEUE = 4096, CACHE = 256, LINKTYPE_ETHERNET = 1 };

int beyond_errno(void) { return rte_errno; }

/* Makes a pool, and starts the port with `queues` queues each way. Returns a negated errno. */
int beyond_port_start(uint16_t port, uint16_t queues, struct rte_mempool **pool,
                      _Bool *sends_chains) {
    struct rte_eth_dev_info info;
    struct rte_eth_conf conf = {0};
    uint16_t rx = DESCRIPTORS, tx = DESCRIPTORS;
    int socket = rte_eth_dev_socket_id(port), error;
    char name[RTE_MEMPOOL_NAMESIZE];

    if ((error = rte_eth_dev_info_get(port, &info)) < 0)
        return error;
    /* Only software devices, which have no longest frame, take chains without an offload. */
    *sends_chains = info.max_rx_pktlen == UINT32_MAX;
    /* By address alone, so that the fragments of a datagram stay with its flow. */
    conf.rx_adv_conf.rss_conf.rss_hf = queues > 1 ? RTE_ETH_RSS_IP & info.flow_type_rss_offloads : 0;
    if (conf.rx_adv_conf.rss_conf.rss_hf)
        conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    if ((error = rte_eth_dev_configure(port, queues, queues, &conf)) < 0 ||
        (error = rte_eth_dev_adjust_nb_rx_tx_desc(port, &rx, &tx)) < 0)
        return error;

    snprintf(name, sizeof name, "beyond_%u", port);
    *pool = rte_pktmbuf_pool_create(name, BUFFERS_PER_QUEUE * queues - 1, CACHE, 0,
                                    RTE_MBUF_DEFAULT_BUF_SIZE, socket);
    if (!*pool)
        return -rte_errno;
    for (uint16_t queue = 0; queue < queues; queue++)
        if ((error = rte_eth_rx_queue_setup(port, queue, rx, socket, NULL, *pool)) < 0 ||
            (error = rte_eth_tx_queue_setup(port, queue, tx, socket, NULL)) < 0)
            return error;
    if ((error = rte_eth_dev_start(port)) < 0)
        return error;
    error = rte_eth_promiscuous_enable(port);
    return error == -ENOTSUP ? 0 : error;
}

/* Zero if the mbuf has the whole frame, and nobody else has the mbuf. */
static inline unsigned irregularity(const struct rte_mbuf *packet) {
    return (packet->nb_segs ^ 1) | (rte_mbuf_refcnt_read(packet) ^ 1) | !RTE_MBUF_DIRECT(packet);
}

/* Receives a burst, and fills in each packet's timestamp and link type. */
uint16_t beyond_receive(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t limit,
                        _Bool *has_irregular) {
    uint16_t count = rte_eth_rx_burst(port, queue, packets, limit);
    unsigned any = 0;
    struct timespec now;
    if (count == 0)
        return 0;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    for (struct rte_mbuf **next = packets; next < packets + count; next++) {
        struct rte_mbuf *packet = *next;
        any |= irregularity(packet);
        memcpy(&packet->hash, &nanoseconds, sizeof nanoseconds);
        packet->vlan_tci_outer = LINKTYPE_ETHERNET;
    }
    *has_irregular = any;
    return count;
}

uint16_t beyond_send(uint16_t port, uint16_t queue, struct rte_mbuf **packets, uint16_t count) {
    return rte_eth_tx_burst(port, queue, packets, count);
}

/* For a chain of segments or a shared mbuf, gathers its `len` bytes into `out` and returns true. */
_Bool beyond_mbuf_gather(const struct rte_mbuf *packet, void *out, uint32_t len) {
    if (!irregularity(packet))
        return 0;
    const void *bytes = rte_pktmbuf_read(packet, 0, len, out);
    if (bytes && bytes != out)
        memcpy(out, bytes, len);
    return 1;
}

uint32_t beyond_mbuf_len(const struct rte_mbuf *packet) { return packet->pkt_len; }

/* Copies a frame into a new mbuf. Returns null if the pool runs out or the frame is too long. */
struct rte_mbuf *beyond_mbuf_copy(struct rte_mempool *pool, const char *frame, size_t len,
                                  _Bool may_chain) {
    struct rte_mbuf *head = NULL;
    if (len > (size_t)RTE_MBUF_DEFAULT_DATAROOM * (may_chain ? RTE_MBUF_MAX_NB_SEGS : 1))
        return NULL;
    do {
        struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);
        if (!segment) {
            rte_pktmbuf_free(head);
            return NULL;
        }
        uint16_t part = RTE_MIN(len, (size_t)rte_pktmbuf_tailroom(segment));
        memcpy(rte_pktmbuf_append(segment, part), frame, part);
        frame += part;
        len -= part;
        if (head)
            rte_pktmbuf_chain(head, segment); /* The length was checked, so it cannot fail. */
        else
            head = segment;
    } while (len > 0);
    return head;
}

void beyond_mbuf_free(struct rte_mbuf *packet) { rte_pktmbuf_free(packet); }
