# kerntrace's own counters, metrics and sets; docs/metrics.md describes the format. The build embeds
# this file. tests/e2e/test_metrics_nvidia.py checks NVIDIA's names and passes against CUPTI.

<cpu>
  <metric name=cpu_time_ns block=software descr="Time on a CPU"/>
  <metric name=page_faults block=software descr="Page faults"/>
  <metric name=minor_faults block=software descr="Page faults served from memory"/>
  <metric name=major_faults block=software descr="Page faults that waited for storage"/>
  <metric name=context_switches block=software descr="Times that the thread left its CPU"/>
  <metric name=cpu_migrations block=software descr="Moves from one CPU to another"/>
  <metric name=cycles block=hardware descr="Processor cycles"/>
  <metric name=instructions block=hardware descr="Instructions retired"/>
  <metric name=cache_references block=hardware descr="Accesses to the last-level cache"/>
  <metric name=cache_misses block=hardware descr="Misses of the last-level cache"/>
  <metric name=branches block=hardware descr="Branches retired"/>
  <metric name=branch_misses block=hardware descr="Branches mispredicted"/>

  <metric name=cpu_percent expr=100*cpu_time_ns/KERNEL_DURATION
          descr="Time on a CPU, as a share of the time that passed; 100 is one CPU"/>
  <metric name=instructions_per_cycle expr=instructions/cycles descr="Instructions in each cycle"/>
  <metric name=cache_miss_percent expr=100*cache_misses/cache_references
          descr="Share of the last-level cache's accesses that missed"/>
  <metric name=branch_miss_percent expr=100*branch_misses/branches
          descr="Share of the branches that were mispredicted"/>

  <set name=roofline metrics="cpu_time_ns cpu_percent instructions instructions_per_cycle cache_misses"
       descr="Whether arithmetic or memory is the limit"/>
  <set name=memory metrics="page_faults minor_faults major_faults cache_misses cache_miss_percent"
       descr="Traffic to memory and caches"/>
  <set name=occupancy metrics="cpu_time_ns cpu_percent context_switches cpu_migrations"
       descr="How full the processor is"/>
  <set name=default
       metrics="cpu_time_ns cpu_percent page_faults context_switches instructions_per_cycle"
       descr="What --sample-device reads"/>
</cpu>

<nvidia>
  <metric name=dram_read_bytes expr=dram__bytes_read.sum descr="Bytes read from device memory"/>
  <metric name=dram_write_bytes expr=dram__bytes_write.sum descr="Bytes written to device memory"/>
  <metric name=dram_bytes expr=dram_read_bytes+dram_write_bytes
          descr="Bytes read from and written to device memory"/>
  <metric name=memory_percent expr=dram__throughput.avg.pct_of_peak_sustained_elapsed
          descr="Share of device memory's peak bandwidth"/>
  <metric name=l2_bytes expr=lts__t_bytes.sum descr="Bytes asked of the L2 cache"/>
  <metric name=l2_hit_percent
          expr="100 * lts__t_sectors_lookup_hit.sum
                / (lts__t_sectors_lookup_hit.sum + lts__t_sectors_lookup_miss.sum)"
          descr="Share of the L2 cache's sectors that hit"/>
  <metric name=l1_hit_percent
          expr="100 * l1tex__t_sectors_lookup_hit.sum
                / (l1tex__t_sectors_lookup_hit.sum + l1tex__t_sectors_lookup_miss.sum)"
          descr="Share of the L1 cache's sectors that hit"/>
  <metric name=shared_bank_conflicts expr=l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum
          descr="Bank conflicts in shared memory"/>

  # Sampling has one pass, into which only the "realtime" variants fit together.
  <metric name=issue_percent expr=sm__inst_executed.avg.pct_of_peak_sustained_elapsed
          sampled=sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the peak rate of instructions"/>
  <metric name=tensor_percent expr=sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed
          sampled=sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the tensor cores' peak"/>
  <metric name=fma_percent expr=sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed
          sampled=sm__inst_executed_pipe_fma_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the single-precision pipe's peak"/>
  <metric name=fp64_percent expr=sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed
          descr="Share of the double-precision pipe's peak"/>
  <metric name=alu_percent expr=sm__inst_executed_pipe_alu.avg.pct_of_peak_sustained_elapsed
          sampled=sm__inst_executed_pipe_alu_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the integer and logic pipe's peak"/>
  <metric name=special_percent expr=sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed
          sampled=sm__inst_executed_pipe_xu_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the peak of the pipe for special functions and conversions"/>
  <metric name=compute_percent
          expr="greatest(issue_percent, tensor_percent, fma_percent, fp64_percent, alu_percent,
                         special_percent)"
          descr="Share of peak arithmetic: the busiest pipe, or the rate of instructions"/>

  <metric name=fp32_flops
          expr="sm__sass_thread_inst_executed_op_fadd_pred_on.sum + sm__sass_thread_inst_executed_op_fmul_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_ffma_pred_on.sum"
          descr="Single-precision operations outside the tensor cores"/>
  <metric name=fp64_flops
          expr="sm__sass_thread_inst_executed_op_dadd_pred_on.sum + sm__sass_thread_inst_executed_op_dmul_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_dfma_pred_on.sum"
          descr="Double-precision operations outside the tensor cores"/>
  <metric name=fp16_flops
          expr="2 * sm__sass_thread_inst_executed_op_hadd_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_hmul_pred_on.sum
                + 4 * sm__sass_thread_inst_executed_op_hfma_pred_on.sum"
          descr="Half-precision operations outside the tensor cores, two to an instruction"/>
  <metric name=flops expr=fp16_flops+fp32_flops+fp64_flops+tensor_flops
          descr="Floating-point operations of all precisions; a fused multiply-add is two"/>

  <metric name=occupancy_percent expr=sm__warps_active.avg.pct_of_peak_sustained_active
          sampled=sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Achieved occupancy: resident warps, as a share of the most that fit"/>
  <metric name=active_percent expr=sm__cycles_active.avg.pct_of_peak_sustained_elapsed
          descr="Share of the time in which a multiprocessor had a warp, averaged over all"/>
  <metric name=warps expr=sm__warps_launched.sum descr="Warps launched"/>

  # rocprof's names, in its units.
  <metric name=FetchSize expr=dram_read_bytes/1024 descr="KiB read from device memory"/>
  <metric name=WriteSize expr=dram_write_bytes/1024 descr="KiB written to device memory"/>
  <metric name=L2CacheHit expr=l2_hit_percent descr="Percent of the L2 cache's sectors that hit"/>
  <metric name=Wavefronts expr=warps descr="Warps launched"/>
  <metric name=GPUBusy expr=gr__cycles_active.avg.pct_of_peak_sustained_elapsed
          descr="Percent of the time in which the GPU was busy"/>
  <metric name=FETCH_SIZE expr=FetchSize descr="The same as FetchSize"/>
  <metric name=WRITE_SIZE expr=WriteSize descr="The same as WriteSize"/>
  <metric name=SQ_WAVES expr=warps descr="The same as Wavefronts"/>

  <set name=roofline metrics="dram_bytes flops memory_percent compute_percent occupancy_percent"
       sampled="dram_bytes memory_percent compute_percent occupancy_percent"
       descr="Whether arithmetic or memory is the limit"/>
  <set name=memory
       metrics="dram_bytes dram_read_bytes dram_write_bytes memory_percent l2_bytes l2_hit_percent
                l1_hit_percent shared_bank_conflicts"
       sampled="dram_bytes dram_read_bytes dram_write_bytes memory_percent l2_bytes l1_hit_percent"
       descr="Traffic to memory and caches"/>
  <set name=occupancy metrics="occupancy_percent active_percent issue_percent warps"
       sampled="occupancy_percent active_percent issue_percent"
       descr="How full the processor is"/>
  <set name=default
       metrics="dram_bytes dram_read_bytes dram_write_bytes memory_percent compute_percent
                occupancy_percent"
       descr="What --sample-device reads"/>
</nvidia>

<sm_75>
  <metric name=tensor_flops expr="sm__ops_path_tensor_src_fp16_bf16_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp16_dst_fp16.sum"
          descr="Floating-point operations of the tensor cores"/>
  <set name=default metrics="dram_bytes dram_read_bytes dram_write_bytes"
       descr="What --sample-device reads"/>
</sm_75>

<sm_80>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16_dst_fp16.sum + sm__ops_path_tensor_src_fp16_dst_fp32.sum
                + sm__ops_path_tensor_src_bf16_dst_fp32.sum + sm__ops_path_tensor_src_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp64.sum"
          descr="Floating-point operations of the tensor cores"/>
</sm_80>

# Here the rate of instructions stands for the single-precision pipe, which does not fit the pass
# and has the same peak.
<sm_86 base=sm_80>
  <metric name=fma_percent expr=sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed
          descr="Share of the single-precision pipe's peak"/>
  <metric name=fp64_percent expr=sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_elapsed
          descr="Share of the double-precision pipe's peak"/>
  <metric name=compute_percent
          expr="greatest(issue_percent, tensor_percent, fma_percent, fp64_percent, alu_percent,
                         special_percent)"
          sampled="greatest(issue_percent, tensor_percent, fp64_percent, alu_percent,
                            special_percent)"
          descr="Share of peak arithmetic: the busiest pipe, or the rate of instructions"/>
</sm_86>
<sm_87 base=sm_86/>

<sm_89 base=sm_86>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16_dst_fp16.sum + sm__ops_path_tensor_src_fp16_dst_fp32.sum
                + sm__ops_path_tensor_src_bf16_dst_fp32.sum + sm__ops_path_tensor_src_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp64.sum + sm__ops_path_tensor_src_fp8.sum"
          descr="Floating-point operations of the tensor cores"/>
</sm_89>

<sm_90>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16.sum + sm__ops_path_tensor_src_bf16_dst_fp32.sum
                + sm__ops_path_tensor_src_tf32_dst_fp32.sum + sm__ops_path_tensor_src_fp64.sum
                + sm__ops_path_tensor_src_fp8.sum"
          descr="Floating-point operations of the tensor cores"/>
  <metric name=fma_percent expr=sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed
          sampled=TPC.TriageCompute.sm__inst_executed_pipe_fma_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the single-precision pipe's peak"/>
  <metric name=fp64_percent expr=sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed
          sampled=TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the double-precision pipe's peak"/>
  # A sampled fma_percent never exceeds the rate of instructions, and would slow the decoding.
  <metric name=compute_percent
          expr="greatest(issue_percent, tensor_percent, fma_percent, fp64_percent, alu_percent,
                         special_percent)"
          sampled="greatest(issue_percent, tensor_percent, fp64_percent, alu_percent,
                            special_percent)"
          descr="Share of peak arithmetic: the busiest pipe, or the rate of instructions"/>
</sm_90>

<sm_100>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16_dst_fp16.sum + sm__ops_path_tensor_src_fp16_dst_fp32.sum
                + sm__ops_path_tensor_src_bf16_dst_fp32.sum + sm__ops_path_tensor_src_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp64.sum + sm__ops_path_tensor_src_fp4_dst_fp32.sum
                + sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp16.sum
                + sm__ops_path_tensor_src_fp4_fp6_fp8_dst_fp32.sum"
          descr="Floating-point operations of the tensor cores"/>
  <metric name=fp32_flops
          expr="sm__sass_thread_inst_executed_op_fadd_pred_on.sum + sm__sass_thread_inst_executed_op_fmul_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_ffma_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_fadd2_pred_on.sum
                + 2 * sm__sass_thread_inst_executed_op_fmul2_pred_on.sum
                + 4 * sm__sass_thread_inst_executed_op_ffma2_pred_on.sum"
          descr="Single-precision operations outside the tensor cores"/>
  <metric name=fma_percent expr=sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed
          sampled=TPC.TriageCompute.sm__pipe_fma_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Share of the single-precision pipe's peak"/>
</sm_100>

<sm_103 base=sm_100>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16_dst_fp16.sum + sm__ops_path_tensor_src_fp16_dst_fp32.sum
                + sm__ops_path_tensor_src_bf16_dst_fp32.sum + sm__ops_path_tensor_src_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp64.sum + sm__ops_path_tensor_src_fp4_dst_fp32.sum
                + sm__ops_path_tensor_src_fp4_fp6_dst_fp16.sum + sm__ops_path_tensor_src_fp4_fp6_dst_fp32.sum
                + sm__ops_path_tensor_src_fp8_dst_fp16.sum + sm__ops_path_tensor_src_fp8_dst_fp32.sum"
          descr="Floating-point operations of the tensor cores"/>
  <metric name=fp64_percent expr=sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_elapsed
          descr="Share of the double-precision pipe's peak"/>
</sm_103>
<sm_110 base=sm_100/>

<sm_120 base=sm_86>
  <metric name=dram_read_bytes expr=dram__bytes_op_read.sum descr="Bytes read from device memory"/>
  <metric name=dram_write_bytes expr=dram__bytes_op_write.sum
          descr="Bytes written to device memory"/>
  <metric name=tensor_flops
          expr="sm__ops_path_tensor_src_fp16_dst_fp16.sum + sm__ops_path_tensor_src_fp16_dst_fp32.sum
                + sm__ops_path_tensor_src_bf16_dst_fp32.sum + sm__ops_path_tensor_src_tf32_dst_fp32.sum
                + sm__ops_path_tensor_src_fp64.sum + sm__ops_path_tensor_src_fp4_dst_fp32.sum
                + sm__ops_path_tensor_src_fp4_fp6_dst_fp16.sum + sm__ops_path_tensor_src_fp4_fp6_dst_fp32.sum
                + sm__ops_path_tensor_src_fp8_dst_fp16.sum + sm__ops_path_tensor_src_fp8_dst_fp32.sum"
          descr="Floating-point operations of the tensor cores"/>
  <metric name=special_percent expr=sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed
          descr="Share of the peak of the pipe for special functions and conversions"/>
  <metric name=compute_percent
          expr="greatest(issue_percent, tensor_percent, fma_percent, fp64_percent, alu_percent,
                         special_percent)"
          sampled="greatest(issue_percent, tensor_percent, fp64_percent, special_percent)"
          descr="Share of peak arithmetic: the busiest pipe, or the rate of instructions"/>
  <metric name=occupancy_percent expr=sm__warps_active.avg.pct_of_peak_sustained_active
          sampled=tpc__warps_active_realtime.avg.pct_of_peak_sustained_elapsed
          descr="Achieved occupancy: resident warps, as a share of the most that fit"/>
</sm_120>
<sm_121 base=sm_120/>
