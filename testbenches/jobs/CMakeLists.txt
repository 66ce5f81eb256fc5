stormsim_library(jobs UNITY COLD
    SOURCES executor.cpp forked_job.cpp job_folder.cpp journal.cpp local_jobs.cpp manifest.cpp progress_line.cpp
            shell_words.cpp slurm_client.cpp slurm_jobs.cpp slurm_spool.cpp slurm_task.cpp
    USES stormsim_report)

stormsim_test(jobs UNITY SOURCES executor_test.cpp job_folder_test.cpp USES stormsim_jobs)
